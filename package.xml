<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>robocn</name>
  <version>0.1.0</version>
  <description>Gaits, balance and stability margins for legged and snake-like robots</description>
  <maintainer email="maintainers@robocn.example">robocn maintainers</maintainer>
  <license>MIT</license>

  <!-- rosdep has no key for DAQP, the solver of the reactive controller's force QP. It is loaded
       when first needed, and the error then says: pip install daqp -->
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>coal</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>eigenpy</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>pinocchio</exec_depend>
  <exec_depend>python3-bs4</exec_depend>
  <exec_depend>python3-lxml</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-ruamel.yaml</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend>xacro</exec_depend>

  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-pytest-timeout</test_depend>
  <test_depend>python3-scipy</test_depend>
  <test_depend>python3-setuptools</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
