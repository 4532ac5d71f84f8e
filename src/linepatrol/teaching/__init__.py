"""Teaching: a small head on a frozen encoder learns classes beside an unchanged model."""
