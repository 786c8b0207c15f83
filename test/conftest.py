import os

# Before rclpy starts: stay on this machine, and apart from other test processes.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_STATIC_PEERS"] = ""
os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 29)
