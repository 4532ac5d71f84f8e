"""Detector architectures and their layers, backbones, necks and heads."""
