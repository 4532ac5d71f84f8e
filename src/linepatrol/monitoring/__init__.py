"""Monitoring of fixed tower cameras: frames in, one event per hazard or camera fault out."""
