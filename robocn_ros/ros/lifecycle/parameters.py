"""ROS parameters made from Settings declarations."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from robocn_ros.config.settings import AUTO, Declaration, Settings
from robocn_ros.core.errors import RobocnError, SettingsError, suggestion
from robocn_ros.ros.lifecycle.rclpy_internals import parameter_overrides

_SettingsT = TypeVar("_SettingsT", bound=Settings)
_NOT_LIVE = "is read at configure: deactivate and clean up the node, then set it"


class Parameters:
    """Declares the settings of several groups on a node, and keeps them valid.

    A bad value or an unknown name given at start-up does not stop the node: it fails `lock`, and
    so configure, until it is put right. Between `lock` and `unlock` only live settings change.
    """

    def __init__(
        self, node: Node, groups: Sequence[type[Settings]], on_change: Callable[[Settings], None]
    ) -> None:
        self._node = node
        self._groups = groups
        self._on_change = on_change
        self._declared = {name: d for group in groups for name, d in group.declarations().items()}
        self._locked: dict[type[Settings], Settings] = {}
        given = parameter_overrides(node)
        self._values: dict[str, Any] = {
            name: value
            for name, value in given.items()
            if value is not None
            and not node.has_parameter(name)
            and not name.startswith("qos_overrides.")
        }
        declarations = [
            (name, _shown(self.value(name)), _descriptor(declaration))
            for name, declaration in self._declared.items()
        ]
        # Declared only so that `ros2 param delete` can remove them.
        declarations += [
            (name, given[name], ParameterDescriptor(dynamic_typing=True))
            for name in self._unknown()
        ]
        node.declare_parameters("", declarations, ignore_override=True)
        node.add_on_set_parameters_callback(self._on_set)

    def __getitem__(self, group: type[_SettingsT]) -> _SettingsT:
        """A group's settings as they are now. Unless locked, this may raise SettingsError."""
        settings = self._locked.get(group)
        return (
            settings
            if isinstance(settings, group)
            else group.from_values(_part(self._values, group))
        )

    def value(self, name: str) -> Any:
        """One setting whatever the state of the others: its default if it is itself bad."""
        declaration = self._declared[name]
        value = declaration.default
        with contextlib.suppress(ValueError):
            value = declaration.convert(self._values.get(name, value))
        if value is None:  # Its group may know what `auto` stands for.
            with contextlib.suppress(SettingsError):
                group = next(group for group in self._groups if name in group.declarations())
                value = getattr(self[group], name)
        return value

    def lock(self) -> None:
        """Check everything, naming every problem in one SettingsError."""
        problems = [
            f"{name}: no such setting{suggestion(name, self._declared)}; "
            f"remove it with `ros2 param delete {self._node.get_fully_qualified_name()} {name}`"
            for name in self._unknown()
        ]
        settings = {}
        for group in self._groups:
            try:
                settings[group] = self[group]
            except SettingsError as error:
                problems.extend(error.problems)
        if problems:
            raise SettingsError(problems)
        self._locked = settings

    def unlock(self) -> None:
        """Let every setting change again."""
        self._locked = {}

    def _unknown(self) -> list[str]:
        return [name for name in self._values if name not in self._declared]

    def _on_set(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        try:
            self._set({parameter.name: parameter.value for parameter in parameters})
        except RobocnError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _set(self, asked: Mapping[str, Any]) -> None:
        changes = self._check(asked)
        for group, old in self._locked.items():
            if part := _part(changes, group):
                new = old.updated(**part)
                self._on_change(new)
                self._locked[group] = new
        self._values.update(changes)
        for name in self._unknown():
            # Setting the name that a misspelled one was meant to be also puts it right.
            meant = suggestion(name, self._declared)
            if name in asked and asked[name] is None:
                del self._values[name]
            elif any(meant == suggestion(other, [other]) for other in changes):
                del self._values[name]
                self._node.undeclare_parameter(name)

    def _check(self, asked: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that `asked` would change, in their own types."""
        changes, problems = {}, []
        for name, value in asked.items():
            if name == "use_sim_time" and self._locked:
                if value != self._node.get_parameter(name).value:
                    problems.append(f"{name}: {_NOT_LIVE}")
            elif name in self._declared:
                try:
                    if value is None:
                        raise ValueError("cannot be deleted")
                    value = self._declared[name].convert(value)
                except ValueError as error:
                    problems.append(f"{name}: {error}")
                    continue
                if self._locked and value in (
                    self.value(name),
                    self._values.get(name, self._declared[name].default),
                ):
                    continue
                if self._locked and not self._declared[name].live:
                    problems.append(f"{name}: {_NOT_LIVE}")
                changes[name] = value
        if problems:
            raise SettingsError(problems)
        return changes


def _part(values: Mapping[str, Any], group: type[Settings]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in group.declarations()}


def _shown(value: Any) -> Any:
    """The value as a ROS parameter. An empty list is text, since ROS cannot give it a type."""
    if isinstance(value, tuple):
        return list(value) or "[]"
    return AUTO if value is None else value


def _descriptor(declaration: Declaration) -> ParameterDescriptor:
    # Dynamic typing lets 1 stand for 1.0, and `auto` for a number.
    descriptor = ParameterDescriptor(
        description=declaration.meaning,
        additional_constraints=declaration.allowed()
        + ("; live" if declaration.live else "; read at configure"),
        dynamic_typing=True,
    )
    low, high = declaration.low, declaration.high
    if math.isfinite(low) and math.isfinite(high):
        if declaration.kind == "real":
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=float(low), to_value=float(high))
            ]
        elif declaration.kind == "whole":
            descriptor.integer_range = [
                IntegerRange(from_value=int(low), to_value=int(high), step=1)
            ]
    return descriptor
