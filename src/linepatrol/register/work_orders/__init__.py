"""Work orders: defects as spreadsheet rows, and the merge of the edited rows."""
