"""Reading and writing robot descriptions: URDF, xacro and meshes."""
