---
- name: Fetch
  # The task after these reports a host that is away, as a failure that `rescue` sees.
  ignore_unreachable: true
  block:
    - name: Make the folder for the files
      ansible.windows.win_file:
        path: "{{ (driver_needs.files + driver_needs.urls)[0].dest | win_dirname }}"
        state: directory

    - name: Copy files from the controller
      ansible.windows.win_copy:
        src: "{{ item.src }}"
        dest: "{{ item.dest }}"
      loop: "{{ driver_needs.files }}"

    - name: Download files
      ansible.windows.win_get_url:
        url: "{{ item.url }}"
        dest: "{{ item.dest }}"
        checksum: "{{ item.checksum.split(':')[1] }}"
        checksum_algorithm: "{{ item.checksum.split(':')[0] }}"
      loop: "{{ driver_needs.urls }}"
