<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
{% macro define_style(id, name, half_points, color="1B2430", is_bold=false, space_before=0, space_after=80, outline_level=none) %}
<w:style w:type="paragraph" w:styleId="{{ id }}">
  <w:name w:val="{{ name }}"/><w:basedOn w:val="Normal"/><w:qFormat/>
  <w:pPr>
    {% if outline_level is not none %}<w:keepNext/>{% endif %}
    <w:spacing w:before="{{ space_before }}" w:after="{{ space_after }}"/>
    {% if outline_level is not none %}<w:outlineLvl w:val="{{ outline_level }}"/>{% endif %}
  </w:pPr>
  <w:rPr>{% if is_bold %}<w:b/>{% endif %}<w:color w:val="{{ color }}"/><w:sz w:val="{{ half_points }}"/></w:rPr>
</w:style>
{% endmacro %}
<w:styles xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
  <w:docDefaults><w:rPrDefault><w:rPr>
    {# Without the East Asian language, Word selects a Japanese font for Chinese text. #}
    <w:rFonts w:ascii="Calibri" w:hAnsi="Calibri" w:eastAsia="Microsoft YaHei"/><w:sz w:val="20"/><w:lang w:val="en-GB" w:eastAsia="zh-CN"/>
  </w:rPr></w:rPrDefault></w:docDefaults>
  <w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/><w:qFormat/><w:pPr><w:spacing w:after="80"/></w:pPr></w:style>
  {{ define_style("Title", "Title", 44, is_bold=true) }}
  {{ define_style("Heading1", "heading 1", 28, is_bold=true, space_before=240, outline_level=0) }}
  {{ define_style("Heading2", "heading 2", 24, is_bold=true, space_before=60, space_after=40, outline_level=1) }}
  {{ define_style("CardTitle", "Card Title", 21, is_bold=true, space_before=60, space_after=40) }}
  {{ define_style("Cell", "Cell", 17, space_before=30, space_after=30) }}
  {{ define_style("Total", "Total", 44, is_bold=true, space_before=40, space_after=0) }}
  {{ define_style("Warning", "Warning", 20, color="8A5200", is_bold=true, space_before=60) }}
  {{ define_style("Remark", "Remark", 17, color="5A6675", space_before=40, space_after=40) }}
</w:styles>
