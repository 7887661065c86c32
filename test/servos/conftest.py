import importlib.util

import pytest

_LIBRARIES = ("dynamixel_sdk", "scservo_sdk", "adafruit_pca9685", "can")
# They need the makers' libraries: pip install '.[servos]'
collect_ignore_glob = [] if all(map(importlib.util.find_spec, _LIBRARIES)) else ["test_*.py"]


@pytest.fixture
def i2c(monkeypatch):
    """Bus 1 with one board on it. No test can reach a real I²C device past this."""
    from support.pca9685_chip import Chip, I2cBus

    bus = I2cBus({0x40: Chip()})

    def open_bus(number):
        if number != 1:
            raise {2: PermissionError}.get(number, FileNotFoundError)
        return bus

    monkeypatch.setattr("Adafruit_PureIO.smbus.SMBus", open_bus)
    return bus
