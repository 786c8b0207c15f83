"""A bank of Kalman filters over named blocks of states. It knows no sensor and no robot."""
