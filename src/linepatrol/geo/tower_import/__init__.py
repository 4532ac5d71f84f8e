"""Readers for tower lists in CSV, XLSX, KML, KMZ and GeoJSON."""
