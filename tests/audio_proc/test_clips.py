import numpy as np
import pytest
import soundfile

from audio_proc.clips import RATE, read_sound
from audio_proc.library import Library
from protocol.errors import BadInput


@pytest.mark.parametrize(
    ("name", "rate", "channels"),
    [("a.wav", 8000, 1), ("A.FLAC", 96_000, 2), ("a.ogg", 44_100, 2), ("b.wav", 22_050, 6)],
)
def test_any_rate_and_layout_keeps_its_pitch_and_length(tmp_path, name, rate, channels):
    tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)
    soundfile.write(tmp_path / name, np.tile(tone[:, None], channels), rate)
    samples = read_sound(tmp_path / name).playable().samples
    assert samples.shape == (RATE, 2 if channels == 2 else 1)
    assert np.abs(np.fft.rfft(samples[:, 0])).argmax() == 440


def test_nan_in_a_file_never_reaches_the_mix(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.array([0, np.nan, np.inf, -1e30]), RATE, "FLOAT")
    assert read_sound(tmp_path / "a.wav").samples[:, 0].tolist() == [0, 0, 4, -4]


def test_a_sound_beyond_the_limit_is_refused(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(7000), 10)
    with pytest.raises(BadInput, match=r"a\.wav: lasts 700 s; the limit is 600 s"):
        read_sound(tmp_path / "a.wav")


def test_a_missing_or_broken_sound_is_reported_once_and_the_rest_load(tmp_path):
    (tmp_path / "broken.ogg").write_bytes(b"OggS" + bytes(99))
    warnings = []
    library = Library(tmp_path, warnings.append)
    clips = [library.request(name).result() for name in ("gone.wav", "broken.ogg", "builtin:coin") * 2]
    assert [clip is not None for clip in clips] == [False, False, True] * 2
    assert len(warnings) == 2
    assert (
        "gone.wav: cannot read: no such file" in warnings[0]
        and "broken.ogg: cannot be decoded" in warnings[1]
    )
