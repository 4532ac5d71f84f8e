<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
{# Word requires the children of each property element in schema order. #}
{% macro render_run(text, is_bold=false, tone=none) -%}
<w:r><w:rPr>{% if is_bold %}<w:b/>{% endif %}{% if tone %}<w:color w:val="{{ TONE_COLORS[tone][0] }}"/><w:shd w:val="clear" w:fill="{{ TONE_COLORS[tone][1] }}"/>{% endif %}</w:rPr>
{%- for line in text.split("\n") %}{% if not loop.first %}<w:br/>{% endif %}<w:t xml:space="preserve">{{ line }}</w:t>{% endfor %}</w:r>
{%- endmacro %}

{% macro render_paragraph(text, style, keeps_next=false, starts_page=false, tone=none) -%}
<w:p><w:pPr><w:pStyle w:val="{{ style }}"/>{% if keeps_next %}<w:keepNext/>{% endif %}{% if starts_page %}<w:pageBreakBefore/>{% endif %}</w:pPr>{{ render_run(text, tone=tone) }}</w:p>
{%- endmacro %}

{% macro render_fields(fields) %}
{% for heading, text in fields %}{{ render_run(translate("{}: {}", heading, ""), true) }}{{ render_run(text ~ "    ") }}{% endfor %}
{% endmacro %}

{% macro render_grid(widths) %}
<w:tbl>
<w:tblPr>
  <w:tblW w:w="{{ widths | sum }}" w:type="dxa"/>
  <w:tblBorders>{% for side in ("bottom", "insideH") %}<w:{{ side }} w:val="single" w:sz="4" w:color="DBE0E6"/>{% endfor %}</w:tblBorders>
  <w:tblLayout w:type="fixed"/>
  <w:tblCellMar><w:left w:w="80" w:type="dxa"/><w:right w:w="80" w:type="dxa"/></w:tblCellMar>
</w:tblPr>
<w:tblGrid>{% for width in widths %}<w:gridCol w:w="{{ width }}"/>{% endfor %}</w:tblGrid>
{{ caller() }}
</w:tbl>
{% endmacro %}

{% macro open_cell(width, fill=none, span=1) -%}
<w:tc><w:tcPr><w:tcW w:w="{{ width }}" w:type="dxa"/>{% if span > 1 %}<w:gridSpan w:val="{{ span }}"/>{% endif %}{% if fill %}<w:shd w:val="clear" w:fill="{{ fill }}"/>{% endif %}</w:tcPr>
{%- endmacro %}

{% macro render_rows(table, widths, repeats_header=true) %}
<w:tr><w:trPr><w:cantSplit/>{% if repeats_header %}<w:tblHeader/>{% endif %}</w:trPr>
{% for heading in table.headers %}{{ open_cell(widths[loop.index0], "E8ECF1") }}<w:p><w:pPr><w:pStyle w:val="Cell"/><w:keepNext/></w:pPr>{{ render_run(heading, true) }}</w:p></w:tc>{% endfor %}
</w:tr>
{% for row in table.rows %}
<w:tr><w:trPr><w:cantSplit/></w:trPr>
{% for cell in row %}{% set tone = get_tone(cell) %}{{ open_cell(widths[loop.index0], tone and TONE_COLORS[tone][1]) }}{{ render_paragraph(format_cell(cell), "Cell", tone=tone) }}</w:tc>{% endfor %}
</w:tr>
{% endfor %}
{% endmacro %}

{% macro render_table(table) %}
{{ render_paragraph(translate("{} ({})", table.title, table.item_count) if table.item_count else table.title, "Heading1") }}
{% if table.description %}{{ render_paragraph(table.description, "Normal", true) }}{% endif %}
{% set widths = compute_widths(table) %}
{% call render_grid(widths) %}{{ render_rows(table, widths) }}{% endcall %}
{% endmacro %}

{% macro render_drawing(drawing, name) -%}
<w:r><w:drawing><wp:inline><wp:extent cx="{{ drawing.width_emu }}" cy="{{ drawing.height_emu }}"/><wp:docPr id="{{ drawing.id }}" name="Image {{ drawing.id }}" descr="{{ name }}"/>
<a:graphic><a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/picture"><pic:pic>
<pic:nvPicPr><pic:cNvPr id="0" name="image{{ drawing.image_index }}.jpg"/><pic:cNvPicPr/></pic:nvPicPr>
<pic:blipFill><a:blip r:embed="image{{ drawing.image_index }}"/><a:stretch><a:fillRect/></a:stretch></pic:blipFill>
<pic:spPr><a:xfrm><a:off x="0" y="0"/><a:ext cx="{{ drawing.width_emu }}" cy="{{ drawing.height_emu }}"/></a:xfrm><a:prstGeom prst="rect"><a:avLst/></a:prstGeom></pic:spPr>
</pic:pic></a:graphicData></a:graphic></wp:inline></w:drawing></w:r>
{%- endmacro %}

{% macro render_card_heading(card) %}
{{ render_paragraph(card.title, "CardTitle") }}
<w:p><w:pPr><w:pStyle w:val="Cell"/></w:pPr>{% for badge in card.badges %}{{ render_run("\u00a0" ~ badge.value.replace(" ", "\u00a0") ~ "\u00a0", tone=badge.tone) }}{{ render_run(" ") }}{% endfor %}</w:p>
{% endmacro %}

{# A row with the text above an annotated photo and its close-up. #}
{% macro render_wide_card(card) %}
<w:tr><w:trPr><w:cantSplit/></w:trPr>{{ open_cell(text_width, span=3) }}
{{ render_card_heading(card) }}
<w:p><w:pPr><w:pStyle w:val="Cell"/></w:pPr>{{ render_fields(card.fields.items()) }}</w:p>
<w:p>{% for image in card.images %}{{ render_drawing(add_image(image, 10.8 if loop.first else 6, 5.4), card.title) }}{{ render_run(" ") }}{% endfor %}</w:p>
</w:tc></w:tr>
{% endmacro %}

{# A row of two images and the text. `widths` has these three columns. #}
{% macro render_card(card, widths) %}
<w:tr><w:trPr><w:cantSplit/></w:trPr>
{% for width in widths[:2] %}
{% set image = card.images[loop.index0] if card.images[loop.index0:] else none %}
{% set drawing = image and add_image(image, (width - 160) / 567, 4.6) %}
{{ open_cell(width) }}
{% if image and image.caption %}{{ render_paragraph(image.caption, "Remark") }}{% endif %}
<w:p><w:pPr><w:pStyle w:val="Cell"/></w:pPr>{% if drawing %}{{ render_drawing(drawing, card.title) }}{% elif image %}{{ render_run(translate("no image")) }}{% endif %}</w:p>
</w:tc>
{% endfor %}
{{ open_cell(widths[2]) }}
{{ render_card_heading(card) }}
{% for field in card.fields.items() %}<w:p><w:pPr><w:pStyle w:val="Cell"/><w:spacing w:before="0" w:after="0"/></w:pPr>{{ render_fields([field]) }}</w:p>{% endfor %}
</w:tc>
</w:tr>
{% endmacro %}

{# The heading is a header row, which repeats on every page of the table. #}
{% macro render_group(group, has_wide_images) %}
{% set widths = (2770, 2770, text_width - 5540) %}
{% call render_grid(widths) %}
<w:tr><w:trPr><w:cantSplit/><w:tblHeader/></w:trPr>{{ open_cell(text_width, "E8ECF1", 3) }}
{{ render_paragraph(group.title, "Heading2") }}
{% if group.description %}{{ render_paragraph(group.description, "Remark", true) }}{% endif %}
</w:tc></w:tr>
{% if group.table %}
{% set inner_widths = compute_widths(group.table, text_width - 160) %}
<w:tr>{{ open_cell(text_width, span=3) }}{% call render_grid(inner_widths) %}{{ render_rows(group.table, inner_widths, false) }}{% endcall %}<w:p/></w:tc></w:tr>
{% endif %}
{% for card in group.cards %}{{ render_wide_card(card) if has_wide_images else render_card(card, widths) }}{% endfor %}
{% endcall %}
{% endmacro %}

<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships" xmlns:wp="http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing" xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" xmlns:pic="http://schemas.openxmlformats.org/drawingml/2006/picture">
<w:body>
{% set overview = part.overview %}
{{ render_paragraph(part.title, "Title") }}
{% for fields in overview.facts.items() | batch(2) %}<w:p>{{ render_fields(fields) }}</w:p>{% endfor %}
{% for warning in overview.warnings %}{{ render_paragraph(warning, "Warning") }}{% endfor %}
{% set total_width = text_width // overview.totals | length %}
{% call render_grid([total_width] * overview.totals | length) %}
<w:tr>
{% for heading, total in overview.totals.items() %}
{% set tone = total.tone if total.value else none %}
{{ open_cell(total_width, TONE_COLORS[tone][1] if tone else "F4F6F8") }}{{ render_paragraph(format_cell(total), "Total", tone=tone) }}{{ render_paragraph(heading, "Normal", tone=tone) }}</w:tc>
{% endfor %}
</w:tr>
{% endcall %}
<w:p><w:pPr><w:pStyle w:val="Remark"/></w:pPr>{{ render_fields(overview.counts.items()) }}</w:p>
{% for table in overview.tables %}{{ render_table(table) }}{% endfor %}
{{ render_paragraph(translate.join_sentences(overview.caveats), "Remark") }}
{% for table in part.tables %}{{ render_table(table) }}{% endfor %}

{% for chapter in part.chapters %}
{{ render_paragraph(chapter.title, "Heading1", starts_page=true) }}
{% if chapter.description %}{{ render_paragraph(chapter.description, "Normal", true) }}{% endif %}
{% for group in chapter.groups %}
{# Word joins tables that no paragraph separates. #}
{% if not loop.first %}{{ render_paragraph("", "Remark", true, chapter.has_page_per_group) }}{% endif %}
{{ render_group(group, chapter.has_wide_images) }}
{% endfor %}
{% endfor %}

{{ render_paragraph(translate("Signatures"), "Heading1") }}
{% set widths = [text_width // 4] * 4 %}
{% call render_grid(widths) %}
{% for row in (
  ("", translate("Name"), translate("Signature"), translate("Date")),
  (translate("Inspected by"), "", "", ""),
  (translate("Reviewed by"), translate.join_names(reviewers), "", ""),
  (translate("Approved by"), "", "", ""),
) %}
<w:tr><w:trPr><w:trHeight w:val="{{ 340 if loop.first else 620 }}"/></w:trPr>
{% for text in row %}{{ open_cell(widths[0]) }}{{ render_paragraph(text, "Cell", true) }}</w:tc>{% endfor %}
</w:tr>
{% endfor %}
{% endcall %}
<w:p/>
<w:sectPr>
  <w:footerReference w:type="default" r:id="footer"/>
  <w:pgSz w:w="11906" w:h="16838"/>
  <w:pgMar w:top="850" w:right="850" w:bottom="1020" w:left="850" w:header="425" w:footer="480" w:gutter="0"/>
</w:sectPr>
</w:body>
</w:document>
