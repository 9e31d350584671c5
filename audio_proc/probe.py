"""Prints what `tercet doctor` says of sound, or only the devices' names, for the menu."""

import json
import os
import sys

from audio_proc.blocks import BLOCK, BLOCK_BYTES, RATE

TRIAL_BLOCKS = 20  # more than a device takes in without playing any


def probe(*, only_names: bool) -> dict[str, object]:
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        return {
            "ok": False,
            "text": f"PortAudio did not load ({error}); on Debian: apt-get install libportaudio2",
        }
    names = [device["name"] for device in sounddevice.query_devices() if device["max_output_channels"]]
    if only_names:
        return {"devices": names}
    try:
        (stream := sounddevice.RawOutputStream(RATE, BLOCK, None, 2, "float32")).start()
        stream.write(bytes(TRIAL_BLOCKS * BLOCK_BYTES))
    except sounddevice.PortAudioError as error:
        text = f"no output device could be opened ({error}), so games are silent until there is one"
        return {"ok": False, "text": text, "devices": names}
    return {"ok": True, "text": f"the default device plays; there are: {', '.join(names)}", "devices": names}


if __name__ == "__main__":
    print(json.dumps(probe(only_names="names" in sys.argv)), flush=True)
    os._exit(0)  # closing a stream may never return
