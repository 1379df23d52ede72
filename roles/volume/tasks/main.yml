---
- name: Build or take down the volume
  ssd.lab.volume:
    run_id: "{{ plan_result.run_id }}"
    results_dir: "{{ plan_result.results_dir }}"
    test: "{{ volume_test }}"
    state: "{{ volume_state }}"
    prepared: "{{ volume_prepared }}"
