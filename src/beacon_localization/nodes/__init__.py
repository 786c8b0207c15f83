"""The ROS 2 nodes: thin shells around the pipeline's stages."""

from ..interrupts import guard_module_run

guard_module_run()
