<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
{# Without the mode, Word opens the file in compatibility mode. #}
<w:settings xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
  <w:compat><w:compatSetting w:name="compatibilityMode" w:uri="http://schemas.microsoft.com/office/word" w:val="15"/></w:compat>
</w:settings>
