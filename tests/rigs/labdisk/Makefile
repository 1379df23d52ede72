obj-m := labdisk.o
