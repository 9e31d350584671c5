"""The renderer: the window, the input devices, and pictures made from frames."""
