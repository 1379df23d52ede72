---
# For a repository that `ssdlab init` began, and one runner of your own that reaches the rigs.
# The campaign may last longer than any job: the first job starts it, and the others only wait for it.
name: SSD test

"on":
  schedule:
    - cron: "0 2 * * 6"
  workflow_dispatch:

# Two runs would only refuse each other's drives.
concurrency: ssd-lab

env:
  RESULTS: /srv/ssdlab/results
  RUN: ci-${{ github.run_id }}
  # The playbook needs its files and its Python after this job's workspace is gone.
  LAB: /srv/ssdlab/labs/ci-${{ github.run_id }}

jobs:
  start:
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v4

      # requirements.txt names ssdlab's wheel or repository.
      - name: Install
        run: |
          mkdir -p "$LAB" && cp -r . "$LAB" && cd "$LAB"
          python3 -m venv .venv
          .venv/bin/pip install -r requirements.txt

      # A workflow that is run again has the same id, and so resumes.
      - name: Start
        run: cd "$LAB" && .venv/bin/ssdlab start -e "lab_results_dir=$RESULTS lab_run_id=$RUN lab_baseline=last-5"

  wait:
    needs: start
    runs-on: [self-hosted, linux]
    timeout-minutes: 1440
    strategy:
      max-parallel: 1
      matrix:
        day: [1, 2, 3, 4, 5, 6]
    steps:
      # The last job gives the verdict.
      - name: Wait
        run: |
          "$LAB/.venv/bin/ssdlab" wait "$RESULTS/$RUN" --timeout 23h || true

  judge:
    needs: [start, wait]
    if: always() && needs.start.result == 'success'
    runs-on: [self-hosted, linux]
    timeout-minutes: 360
    steps:
      # A run that is over is left as it is.
      - name: Stop a run that was cancelled or has not ended
        run: cd "$LAB" && { .venv/bin/ssdlab stop "$RESULTS/$RUN" || true; }

      - name: Judge
        run: |
          status=0
          "$LAB/.venv/bin/ssdlab" check "$RESULTS/$RUN" || status=$?
          cat "$RESULTS/$RUN/summary.md" >> "$GITHUB_STEP_SUMMARY" || true
          exit "$status"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: |
            ${{ env.RESULTS }}/${{ env.RUN }}/report.html
            ${{ env.RESULTS }}/${{ env.RUN }}/report-in-full
            ${{ env.RESULTS }}/${{ env.RUN }}/junit.xml
