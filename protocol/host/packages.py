"""Names the packages that make up the engine."""

ENGINE_PACKAGES = "audio_proc", "protocol", "render_proc", "runtime", "shaders", "sim_proc", "tercet"
