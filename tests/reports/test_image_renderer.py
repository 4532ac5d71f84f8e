import linepatrol
from support.label_writers import write_text_file


def test_annotated_photo_directories_have_sanitized_names(run_directory):
    write_text_file(
        run_directory / "towers.csv", "line,tower,lat,lon\n../up,CON,34.50278,114.25278"
    )
    linepatrol.report(
        run_directory,
        formats=["csv"],
        towers=run_directory / "towers.csv",
        photos=run_directory / "annotated",
    )
    exported_paths = [
        path.relative_to(run_directory / "annotated").as_posix()
        for path in (run_directory / "annotated").rglob("*.jpg")
    ]
    assert {"_up/_CON/P1 RENDER_0001.jpg", "Unassigned/P5 RENDER_0004.jpg"} < {*exported_paths}
    assert len(exported_paths) == 5
