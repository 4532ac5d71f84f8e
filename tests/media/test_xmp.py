import pytest

from linepatrol.media.xmp import DroneXmp


@pytest.mark.parametrize(
    "packet",
    [
        'drone-dji:GimbalYawDegree="+120.5" drone-dji:GimbalPitchDegree="-30"',
        'drone:GimbalYawDegree="120.5" drone:GimbalPitchDegree="-30" Camera:Pitch="1"',
        '<rdf:Description Camera:Yaw="120.5" Camera:Pitch="60.0" Camera:Roll="0"/>',
        "<Camera:Yaw>241/2</Camera:Yaw><Camera:Pitch>60</Camera:Pitch>",
        "<drone-parrot:CameraPitchDegree>-30</drone-parrot:CameraPitchDegree>"
        "<drone-parrot:CameraYawDegree>120.5</drone-parrot:CameraYawDegree>",
        '<drone-skydio:VehicleOrientationNED drone-skydio:Pitch="1" drone-skydio:Yaw="2"/>'
        '<drone-skydio:CameraOrientationNED drone-skydio:Pitch="-30" drone-skydio:Yaw="120.5"/>',
        '<drone-skydio:CameraOrientationNED rdf:parseType="Resource">'
        "<drone-skydio:Pitch>-30</drone-skydio:Pitch><drone-skydio:Yaw>120.5</drone-skydio:Yaw>"
        "</drone-skydio:CameraOrientationNED>",
    ],
)
def test_yaw_and_pitch_of_each_maker(packet):
    assert DroneXmp(packet.encode()).get_yaw_and_pitch() == (120.5, -30)


@pytest.mark.parametrize(("status", "expected"), [("Normal", (49.5, -13.25)), ("TooFar", None)])
def test_laser_target_needs_normal_status(status, expected):
    tags = {"LRFStatus": status, "LRFTargetLon": -13.25, "LRFTargetLat": 49.5}
    packet = " ".join(f'drone-dji:{name}="{value}"' for name, value in tags.items())
    assert DroneXmp(packet.encode()).get_laser_target() == expected
