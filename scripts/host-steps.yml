runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.12"
        update-environment: false # the job keeps its own Python
    # Without LD_LIBRARY_PATH, that Python may not find its library on a self-hosted runner.
    - id: install
      name: Install toolcall-gate
      shell: bash
      run: |
        export LD_LIBRARY_PATH="${TOOLCALL_GATE_BASE_PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$TOOLCALL_GATE_BASE_PYTHON" -I "$GITHUB_ACTION_PATH/install.py"
      env:
        TOOLCALL_GATE_BASE_PYTHON: ${{ steps.python.outputs.python-path }}
    # `exec` lets a cancellation reach the gate. -I keeps the job's PYTHONPATH away from it.
    - id: unix
      name: Run toolcall-gate
      if: runner.os != 'Windows'
      shell: bash
      run: |
        export LD_LIBRARY_PATH="${TOOLCALL_GATE_BASE_PYTHON%/bin/*}/lib${LD_LIBRARY_PATH+:$LD_LIBRARY_PATH}"
        exec "$TOOLCALL_GATE_PYTHON" -I -u -X utf8 "$GITHUB_ACTION_PATH/start.py"
      env:
        TOOLCALL_GATE_BASE_PYTHON: ${{ steps.python.outputs.python-path }}
        TOOLCALL_GATE_PYTHON: ${{ steps.install.outputs.python }}
        TOOLCALL_GATE_ON_HOST: "1"
        # INPUTS
    # Git's bash would put its own programs first on the user's PATH.
    - id: windows
      name: Run toolcall-gate
      if: runner.os == 'Windows'
      shell: cmd # zizmor: ignore[misfeature] it expands only the runner's own paths
      run: |
        "%TOOLCALL_GATE_PYTHON%" -I -u -X utf8 "%GITHUB_ACTION_PATH%\start.py"
      env:
        TOOLCALL_GATE_PYTHON: ${{ steps.install.outputs.python }}
        TOOLCALL_GATE_ON_HOST: "1"
        # INPUTS
