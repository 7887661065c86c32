"""The qualities of service that the nodes use."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

RELIABLE = QoSProfile(depth=10)
"""For every publisher, since it matches any subscriber, and to hear what is said only once."""

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For subscriptions where only the newest message matters: it matches any publisher."""

EVERY = QoSProfile(depth=32, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For a topic that several publishers share, where one's message must not push out another's."""

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For robot_description and /tf_static, which a late subscriber must still get."""
