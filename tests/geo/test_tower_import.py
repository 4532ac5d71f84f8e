import json
import zipfile

import openpyxl
import pytest

from linepatrol import RefusedError
from linepatrol.geo.tower_list import read_towers
from support.label_writers import write_text_file

EXPECTED_TOWERS = [("东线", "1", (39.5, 117.25)), ("东线", "2", (39.505, 117.25))]


def read_rounded_towers(path, datum=None, camera_positions=()):
    return [
        (t.line, t.name, t.position and tuple(round(angle, 6) for angle in t.position))
        for t in read_towers(path, datum, camera_positions)
    ]


def write_features(directory, *geometries):
    ambiguous_properties = {"lat": 1, "latitude": 2}
    features = [
        {"properties": {"tower": number} | ambiguous_properties, "geometry": geometry}
        for number, geometry in enumerate(geometries, start=1)
    ]
    write_text_file(directory / "towers.geojson", json.dumps({"features": features}))
    return directory / "towers.geojson"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "Line,Tower No.,Latitude,Longitude\n东线,1,39.5,117.25\n东线,2,39.505,117.25",
            "utf-8-sig",
        ),
        (
            "杆塔台账\n\n序号,线路,杆塔号,经度(°),纬度(°)\n7,东线,1,117.25,39.5\n,,,,\n8,,2,117.25,39.505\n备注",
            "gbk",
        ),
        ("sep=;\r\nLINE;TOWER;LAT;LON\r\n东线;1;39,5;117,25\r\n东线 ;2;39,505;117,25\r\n", "utf-8"),
        (
            "线路名称\t塔号\t北纬\t东经\n东线\t1\t39°30\u2032\t117度15分0秒\n"
            "东线\t2\tN 39 30 18\t117°15'00\"E",
            "utf-16",
        ),
    ],
)
def test_csv_encodings_delimiters_and_headers(tmp_path, text, encoding):
    (tmp_path / "towers.CSV").write_bytes(text.encode(encoding))
    assert read_rounded_towers(tmp_path / "towers.CSV") == EXPECTED_TOWERS


def test_accented_utf8_is_not_decoded_as_gbk(tmp_path):
    write_text_file(tmp_path / "towers.csv", "line,tower,lat,lon\nFeë Tôvé-Biçrövö,1,39.5,17")
    assert read_rounded_towers(tmp_path / "towers.csv") == [("Feë Tôvé-Biçrövö", "1", (39.5, 17))]


def test_xlsx_sheet_titles_become_line_names(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    for line, rows in (("东线", [(1.0, 39.5), (2, "39°30'18\"")]), ("西线", [(1, 39.51)])):
        sheet = workbook.create_sheet(line)
        for row in (["台账"], ["杆塔号", "纬度", "经度"], *((*row, 117.25) for row in rows)):
            sheet.append(row)
    workbook.save(tmp_path / "towers.xlsx")
    assert read_rounded_towers(tmp_path / "towers.xlsx") == [
        *EXPECTED_TOWERS,
        ("西线", "1", (39.51, 117.25)),
    ]


def test_geojson_multipoint_and_null_geometry(tmp_path):
    path = write_features(tmp_path, {"type": "MultiPoint", "coordinates": [[117.25, 39.5]]}, None)
    assert read_rounded_towers(path) == [("", "1", (39.5, 117.25)), ("", "2", None)]


def test_kml_and_geojson_ignore_non_point_features(tmp_path):
    extended_data = '<ExtendedData><Data name="线路"><value>东线</value></Data></ExtendedData>'
    placemarks = "".join(
        f"<Placemark><name>{name}</name>{extended_data}"
        f"<Point><coordinates> {longitude},{latitude},0 </coordinates></Point></Placemark>"
        for _, name, (latitude, longitude) in EXPECTED_TOWERS
    )
    line_string = (
        "<Placemark><LineString><coordinates>1,2 3,4</coordinates></LineString></Placemark>"
    )
    write_text_file(
        tmp_path / "a.kml",
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Folder>{placemarks}{line_string}</Folder></kml>',
    )
    features = [
        {
            "properties": {"line": line, "Tower": int(name)},
            "geometry": {"type": "Point", "coordinates": position[::-1]},
        }
        for line, name, position in EXPECTED_TOWERS
    ]
    write_text_file(
        tmp_path / "a.geojson", json.dumps({"features": [*features, {"geometry": None}]})
    )
    assert (
        read_rounded_towers(tmp_path / "a.kml")
        == read_rounded_towers(tmp_path / "a.geojson")
        == EXPECTED_TOWERS
    )


def test_ambiguous_coordinates_are_rejected(tmp_path):
    with pytest.raises(RefusedError, match="not a GeoJSON"):
        read_rounded_towers(
            write_features(tmp_path, {"type": "Point", "coordinates": "117.25,39.5"})
        )
    point = "<Point><coordinates>117,25,39,5</coordinates></Point>"
    write_text_file(tmp_path / "a.kml", f"<kml><Placemark><name>1</name>{point}</Placemark></kml>")
    with pytest.raises(RefusedError, match="point as the decimal separator"):
        read_rounded_towers(tmp_path / "a.kml")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,117.25,39.5", "in row 2 are swapped"),
        ("1,20E,40N", "swapped"),
        ("1,0,0", "are invalid"),
        ("1,4380000,521000", "are invalid"),
        ("1,39°75',117", "not an angle"),
        ("1,39.5,", "not an angle"),
        ("1,39,5,117,25", "more cells than the header"),
        (",39.5,117.25", "no tower number"),
        ("1,39.5,117.25\n1,39.6,117.25", "two positions"),
        ("", "lists no tower"),
    ],
)
def test_invalid_row_error_names_cause(tmp_path, rows, cause):
    write_text_file(tmp_path / "towers.csv", f"tower,lat,lon\n{rows}")
    with pytest.raises(RefusedError, match=cause):
        read_rounded_towers(tmp_path / "towers.csv")


def write_table(directory, rows, suffix=".xlsx"):
    path = directory / f"towers{suffix}"
    if suffix == ".csv":
        write_text_file(path, "\n".join(",".join(str(x or "") for x in row) for row in rows))
        return path
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)
    return path


def read_csv_text(directory, text, datum=None, encoding="utf-8"):
    (directory / "towers.csv").write_bytes(text.encode(encoding))
    return read_rounded_towers(directory / "towers.csv", datum)


def format_kml_folder(name, *children):
    return f"<Folder><name>{name}</name>{''.join(children)}</Folder>"


def format_placemark(name, latitude, extra=""):
    point = f"<Point><coordinates>117.25,{latitude}</coordinates></Point>"
    return f"<Placemark><name>{name}</name>{extra}{point}</Placemark>"


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    ("upper", "lower"),
    [
        (["Line", "Tower", "Coordinates"], [None, None, "Latitude", "Longitude"]),
        (["Line", "Tower", "GPS"], ["Name", "No.", "Lat", "Lon"]),
        (["Line"], [None, "Tower", "Lat", "Lon"]),
        (["Line", "Tower", "Latitude", "Longitude"], [None, None, "(deg)", "(deg)"]),
        (["线路", "杆塔号", "纬度", "经度"], ["Line", "Tower", "Latitude", "Longitude"]),
        (["Tower"], ["Line", "Tower", "Latitude", "Longitude"]),
    ],
)
def test_two_row_header(tmp_path, upper, lower, suffix):
    rows = [(line, name, *position) for line, name, position in EXPECTED_TOWERS]
    assert (
        read_rounded_towers(write_table(tmp_path, [upper, lower, *rows], suffix)) == EXPECTED_TOWERS
    )


def test_angles_split_into_degrees_minutes_and_seconds(tmp_path):
    header = ["杆塔号", "纬度", None, None, "经度"], [None, *"度分秒度分秒"]
    path = write_table(tmp_path, [*header, [2, 39, 30, 18, 117, 15, 0]])
    assert read_rounded_towers(path) == [("", "2", (39.505, 117.25))]


@pytest.mark.parametrize(
    "header",
    [
        "tower,lat_GCJ02,lon_GCJ02",
        "tower,Latitude (GCJ-02),Longitude (GCJ-02)",
        "杆塔号,高德纬度,高德经度",
        "tower,GCJ-02,\n,lat,lon",
        "Towers in GCJ-02\ntower,lat,lon",
    ],
)
def test_datum_in_header_is_applied(tmp_path, header):
    expected = read_csv_text(tmp_path, "tower,lat,lon\n1,39.5,117.25", "gcj02")
    assert read_csv_text(tmp_path, f"{header}\n1,39.5,117.25") == expected
    with pytest.raises(RefusedError, match="names the datum gcj02, but --datum is bd09"):
        read_csv_text(tmp_path, f"{header}\n1,39.5,117.25", "bd09")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("tower,lat,lon\n1,3.95E+01,1.1725e2", [("", "1", (39.5, 117.25))]),
        ("tower,lat_gcj02,lon_gcj02,lat,lon\n1,1,1,39.5,117", [("", "1", (39.5, 117))]),
        (
            "tower,lat,lon\n1,39,117\nGantry,,\nTotal: 2,,",
            [("", "1", (39, 117)), ("", "Gantry", None)],
        ),
        ("line,tower\nEast,1\nEAST,2", [("East", "1", None), ("East", "2", None)]),
        ("line,tower,lat,lon\n,,N/S,E/W\nA,1,39,117\nTotal,,39,117", [("A", "1", (39, 117))]),
        ("line;tower\nA;007\n;1E3", [("A", "007", None), ("A", "1E3", None)]),
        ('tower\n\'Mar-1\n="007"', [("", "Mar-1", None), ("", "007", None)]),
        (
            "line,tower,lat,lon\nA,1,39,117\nB,,,\n,1,40,117",
            [("A", "1", (39, 117)), ("B", "1", (40, 117))],
        ),
        ('tower,note,lat,lon\n1,"two\nlines",39,117', [("", "1", (39, 117))]),
    ],
)
def test_csv_variants(tmp_path, text, expected):
    assert read_csv_text(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('tower,lat,lon,note\n1,39,117,"old\n2,40,117,', "unclosed quote on line 2"),
        ('tower,lat,lon,note\n1,39,117,"old\n2,40,117,12"\n3,41,117,', "unclosed quote on line 2"),
        ("tower,x,y\n1,521000,4380000", "No header row"),
        ("tower,Breite,Laenge\n1,39.5012,17.2512", "No header row"),
        ("tower,lat (NAD27),lon (NAD27)\n1,39,-97", "nad27 in the header is not supported"),
        ("tower,lat (Tokyo),lon (Tokyo)\n1,35,139", "tokyo in the header is not supported"),
        ("tower,Lat_PSAD56,Lon_PSAD56\n1,-33,-70", "psad56 in the header is not supported"),
    ],
)
def test_csv_that_would_be_misread_is_rejected(tmp_path, text, cause):
    with pytest.raises(RefusedError, match=cause):
        read_csv_text(tmp_path, text)


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("Přerov", "cp1250"),
        ("Восток", "cp1251"),
        ("서울", "euc_kr"),
        ("東京線", "shift_jis"),
        ("台北", "big5"),
    ],
)
def test_other_legacy_encodings_are_rejected(tmp_path, line, encoding):
    with pytest.raises(RefusedError, match="Save it as UTF-8"):
        read_csv_text(tmp_path, f"line,tower,lat,lon\n{line},1,39,117", encoding=encoding)


def test_xlsx_names_follow_number_format(tmp_path):
    path = write_table(tmp_path, [["tower", "lat", "lon"], [7, 39, 117]])
    workbook = openpyxl.load_workbook(path)
    for number_format, expected in ("000", "007"), ('"#"00', "#07"), ("General", "7"):
        workbook.active["A2"].number_format = number_format
        workbook.save(path)
        assert read_rounded_towers(path) == [("", expected, (39, 117))]
    for number_format in "d-mmm", "0.00E+00":
        workbook.active["A2"].number_format = number_format
        workbook.save(path)
        with pytest.raises(RefusedError, match="Excel has converted the name in Sheet, row 2"):
            read_rounded_towers(path)


def test_kmz_with_nested_folders_and_undeclared_prefix(tmp_path):
    data = (
        '<gx:drawOrder/><ExtendedData><Data name="Asset"><value>007</value></Data></ExtendedData>'
    )
    folders = (
        format_kml_folder(line, format_kml_folder("Towers", format_placemark(1, latitude, data)))
        for line, latitude in (("East", 39), ("West", 40))
    )
    with zipfile.ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.writestr(
            "doc.kml", f'<?xml version="1.0"?><kml>{format_kml_folder("Grid", *folders)}</kml>'
        )
    towers = read_towers(tmp_path / "a.kmz", None, ())
    assert [(str(t), t.attributes) for t in towers] == [
        ("East 1", {"Asset": "007"}),
        ("West 1", {"Asset": "007"}),
    ]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_other_columns_become_ordered_attributes(tmp_path, suffix):
    rows = ["Type", "tower", "lat", "lon", "Asset ID", "Note"], ["ZM1", 1, 39, 117, "007"]
    [tower] = read_towers(write_table(tmp_path, rows, suffix), None, ())
    assert [*tower.attributes.items()] == [("Type", "ZM1"), ("Asset ID", "007"), ("Note", "")]


@pytest.mark.parametrize(
    "text", ["tower,lat,lon,坐标系\n1,39.5,117.25,BD-09", "tower,lat_bd,lng_bd\n1,39.5,117.25"]
)
def test_datum_column_and_abbreviation_are_applied(tmp_path, text):
    expected = read_csv_text(tmp_path, "tower,lat,lon\n1,39.5,117.25", "bd09")
    assert read_csv_text(tmp_path, text) == expected


def test_gbk_list_with_english_headings(tmp_path):
    towers = read_csv_text(tmp_path, "line,tower,lat,lon\n太平,1,39,117", encoding="gbk")
    assert towers == [("太平", "1", (39, 117))]


@pytest.mark.parametrize("title", ["Area map", "Surveyed 50 towers", "西安801线"])
def test_title_that_resembles_a_datum_is_ignored(tmp_path, title):
    assert read_csv_text(tmp_path, f"{title}\ntower,lat,lon\n1,39,117") == [("", "1", (39, 117))]
