"""From a frame to faces: detection, keypoints, pose, gaze and tracks."""
