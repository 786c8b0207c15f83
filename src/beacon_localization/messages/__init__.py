"""Messages to events and back. Fields are read by name, so rclpy and rosbags share the code."""
