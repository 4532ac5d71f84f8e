"""Report generation: tables, file writers, HTML pages, plots and translations."""
