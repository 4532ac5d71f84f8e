"""Tower positions shared by the tower list and tower assignment tests."""

from linepatrol.geo.geodesy import GeoPosition

DEGREES_PER_METER = 1 / 111_195  # Along a meridian.
# The spans have unequal lengths, as on real lines.
TOWER_POSITIONS = [
    GeoPosition(39 + meters * DEGREES_PER_METER, 117 + meters * DEGREES_PER_METER / 3)
    for meters in (0, 310, 750, 1020, 1500, 1830)
]
