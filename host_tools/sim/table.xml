<!-- The MuJoCo table. physics.py fills in what is in braces. -->
<mujoco>
  <option timestep="0.002"/>
  <visual>
    <global offwidth="{width}" offheight="{height}"/>
    <quality shadowsize="512" offsamples="4"/>
    <headlight ambient="{ambient}" diffuse="{headlight}" specular="0 0 0"/>
    <map znear="0.02" zfar="5" shadowclip="0.6"/>
  </visual>
  <statistic extent="1.5" center="0 0 0.2"/>
  <asset>
    <texture name="table" type="2d" builtin="{table_kind}" rgb1="{table1}" rgb2="{table2}" mark="random" random="0.03"
             markrgb="{table2}" width="128" height="128"/>
    <material name="table" texture="table" texrepeat="{repeat} {repeat}"/>
    <texture name="block" type="cube" builtin="flat" rgb1="{block}" rgb2="{block}" mark="edge" markrgb="{seam}"
             width="{texels}" height="{texels}"/>
    <material name="block" texture="block" specular="{gloss}"/>
    <mesh name="block" vertex="{vertices}"/>
  </asset>
  <default><geom contype="0" conaffinity="0"/></default>
  <worldbody>
    <light directional="true" pos="0 0 1" dir="{sun}" castshadow="{shadows}" diffuse="{sunlight}"/>
    <camera name="fixed" pos="{eye}" xyaxes="{axes}" fovy="{fovy}"/>
    <geom type="plane" size="1 0.5 0.01" material="table" contype="1" conaffinity="1" friction="0.8 0.01 0.001"/>
    <geom type="box" pos="0 0.5 0.5" size="3 0.01 2" rgba="{wall} 1"/>
    {clutter}
    <body name="gripper" mocap="true">
      <geom type="box" pos="0 0 0.062" size="0.045 0.022 0.016" rgba="{metal} 1"/>
      <geom type="cylinder" pos="0 0 0.38" size="0.03 0.3" rgba="{arm} 1"/>
    </body>
    <body name="left" mocap="true"><geom type="box" pos="0 0 0.022" size="0.004 0.009 0.028" rgba="{metal} 1"/></body>
    <body name="right" mocap="true"><geom type="box" pos="0 0 0.022" size="0.004 0.009 0.028" rgba="{metal} 1"/></body>
    <body name="hand" mocap="true">
      <geom type="ellipsoid" size="0.06 0.015 0.042" rgba="{skin} 1"/>
      <geom type="capsule" fromto="0.04 0 0 0.7 -0.1 0.15" size="0.032" rgba="{skin} 1"/>
    </body>
    {blocks}
  </worldbody>
</mujoco>
