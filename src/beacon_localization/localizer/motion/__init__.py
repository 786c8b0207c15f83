"""From odometry, wheel angles and the gyro to steps, and the models that predict by them."""
