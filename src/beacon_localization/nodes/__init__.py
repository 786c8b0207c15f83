"""The ROS 2 nodes: thin shells around the pipeline's stages."""

from ..programs import guard_module_run

guard_module_run()
