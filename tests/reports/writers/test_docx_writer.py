import docx

import linepatrol
from linepatrol import Review


def test_towers_without_photos_form_ranges_and_headings_repeat(run_directory):
    tower_list = run_directory.parent / "towers.csv"
    rows = "".join(f"North,{n},{10 + n / 1000},20\n" for n in range(101, 2601))
    rows += "South,1,34.5028,114.2528\nSouth,7,34.6,114.3\nSouth,8,34.61,114.3\n"
    tower_list.write_text(f"line,tower,latitude,longitude\n{rows}")
    Review(run_directory, "a").draw(1, "nest", (10, 10, 90, 90))

    [path] = linepatrol.report(
        run_directory, formats=["docx"], towers=tower_list
    ).inspection.reports

    document = docx.Document(path)
    rows = [[cell.text for cell in row.cells] for table in document.tables for row in table.rows]
    assert ["North", "101 to 2600", "2500"] in rows
    assert ["South", "7, 8", "2"] in rows
    headings = document.element.xpath("//w:tr[w:trPr/w:tblHeader]//w:p[.//@w:val='Heading2']")
    assert [heading.text for heading in headings] == ["South 1", "Unassigned"]
    assert (len(document.inline_shapes), len(document.part.package.image_parts)) == (12, 11)
