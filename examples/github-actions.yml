---
# For a repository that `ssdlab init` began, and a runner of your own that reaches the rigs.
name: Nightly SSD test

"on":
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:

# Two runs would only refuse each other's drives.
concurrency: ssd-lab

jobs:
  review:
    runs-on: [self-hosted, linux]
    timeout-minutes: 720
    env:
      RESULTS: /srv/ssdlab/results
      RUN: ci-${{ github.run_id }}
    steps:
      - uses: actions/checkout@v4

      # requirements.txt names ssdlab's wheel or repository.
      - name: Install
        run: |
          python3 -m venv .venv
          .venv/bin/pip install -r requirements.txt
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"

      # A job that is run again has the same id, and so resumes.
      - name: Measure
        continue-on-error: true
        run: ansible-playbook ssd.lab.review -e "lab_results_dir=$RESULTS lab_run_id=$RUN lab_baseline=last-5"

      - name: Free the drives
        if: cancelled()
        run: ansible-playbook ssd.lab.stop -e "lab_results_dir=$RESULTS lab_run_id=$RUN"

      - name: Judge
        run: |
          status=0
          ssdlab check "$RESULTS/$RUN" || status=$?
          cat "$RESULTS/$RUN/summary.md" >> "$GITHUB_STEP_SUMMARY" || true
          exit "$status"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: |
            ${{ env.RESULTS }}/${{ env.RUN }}/report.html
            ${{ env.RESULTS }}/${{ env.RUN }}/junit.xml
