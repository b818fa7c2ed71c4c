<?xml version="1.0"?>
<package format="3">
  <name>hri_msgs</name>
  <version>0.0.0</version>
  <description>A stand-in with the one message that the bridge's test needs.</description>
  <maintainer email="nobody@example.invalid">engaged</maintainer>
  <license>MIT</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
