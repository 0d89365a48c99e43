# The tools, prompt and model come from the app's own request, on every run.
targets:
  support:
    base_url: ${LLM_BASE_URL:-http://127.0.0.1:8765/v1} # toolcall-gate mock --demo --port 8765
    app: {entry: "support:answer"}
dataset: cases.yaml
confirm: auto
