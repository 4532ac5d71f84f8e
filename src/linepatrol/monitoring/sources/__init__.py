"""Camera sources: directories of still images, video files and RTSP streams."""
