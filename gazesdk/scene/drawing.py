from gazesdk.io.drawing import draw as draw_observation

__all__ = ["draw_observation"]
