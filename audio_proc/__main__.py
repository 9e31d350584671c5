from protocol.worker import run_worker

run_worker("audio_proc.main")
