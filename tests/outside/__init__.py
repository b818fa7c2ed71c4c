"""Checks that need Wine, ROS 2 or network namespaces. Each has a script of its own."""
