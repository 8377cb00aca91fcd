name: whyerr
description: Explain why a command failed, in the job's summary.
inputs:
  run:
    description: A bash script to run. The step fails as it does.
    default: ""
  log:
    description: Or the path of a log that an earlier step wrote.
    default: ""
  passing:
    description: The path of a passing run's log. What both have is set aside.
    default: ""
  index:
    description: The folder of an index with your own records. Without it, the handbook answers.
    default: ""
runs:
  using: composite
  steps:
    # Inputs reach the scripts only as variables, so that none is ever read as a part of one.
    - id: command
      shell: bash
      env:
        SCRIPT: ${{ inputs.run }}
        LOG: ${{ inputs.log }}
      run: |
        if [[ -n $SCRIPT && -n $LOG || -z $SCRIPT$LOG ]]; then
          echo "::error::Give whyerr either 'run' or 'log'."
          exit 2
        fi
        status=0
        if [[ -n $SCRIPT ]]; then
          output=$(mktemp "$RUNNER_TEMP/whyerr.XXXXXX")
          # With the runner's own markers, whyerr knows the command, and that it failed.
          echo "##[group]Run ${SCRIPT%%$'\n'*}" > "$output"
          bash --noprofile --norc -eo pipefail -c "$SCRIPT" 2>&1 | tee -a "$output" || status=$?
          printf '\n##[error]Process completed with exit code %s.\n' "$status" >> "$output"
          if ((status)); then LOG=$output; fi
        fi
        echo "status=$status" >> "$GITHUB_OUTPUT"
        echo "log=$LOG" >> "$GITHUB_OUTPUT"

    # Nothing is installed for a command that passes, and no fault of whyerr's fails the job.
    - id: python
      if: steps.command.outputs.log != ''
      continue-on-error: true
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false

    - if: steps.command.outputs.log != ''
      continue-on-error: true
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        LOG: ${{ steps.command.outputs.log }}
        PASSING: ${{ inputs.passing }}
        INDEX: ${{ inputs.index }}
      run: |
        "$GITHUB_ACTION_PATH/scripts/env"
        options=(--summary "$GITHUB_STEP_SUMMARY" --index "${INDEX:-$RUNNER_TEMP/whyerr-index}")
        if [[ -s $PASSING ]]; then
          options+=(--passing "$PASSING")
        elif [[ -n $PASSING ]]; then
          echo "::warning::The passing log is missing or empty, so whyerr does without it."
        fi
        # The answer quotes the log, in which the runner must not see commands of its own.
        token=$RANDOM$RANDOM$RANDOM$RANDOM
        echo "::stop-commands::$token"
        trap 'echo "::$token::"' EXIT
        "$GITHUB_ACTION_PATH/.venv/bin/whyerr" ask "${options[@]}" < "$LOG"

    - shell: bash
      env:
        STATUS: ${{ steps.command.outputs.status }}
      run: exit "$STATUS"
