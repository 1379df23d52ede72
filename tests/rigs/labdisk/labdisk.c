// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* A disk that exists only while its driver is loaded, as a vendor's card does. It reads as zeros. */
#include <linux/blkdev.h>
#include <linux/module.h>
#include <linux/platform_device.h>

static int megabytes = 16;
module_param(megabytes, int, 0444);

static struct platform_device *card;
static struct gendisk *disk;

static void submit(struct bio *bio)
{
	if (bio_op(bio) == REQ_OP_READ)
		zero_fill_bio(bio);
	bio_endio(bio);
}

static const struct block_device_operations operations = { .owner = THIS_MODULE, .submit_bio = submit };
static struct platform_driver driver = { .driver.name = "labdisk" };

static int __init start(void)
{
	int error = platform_driver_register(&driver);

	if (error)
		return error;
	card = platform_device_register_simple("labdisk", 0, NULL, 0);
	disk = blk_alloc_disk(NUMA_NO_NODE);
	disk->fops = &operations;
	strscpy(disk->disk_name, "labdisk", DISK_NAME_LEN);
	set_capacity(disk, megabytes * 2048);
	return device_add_disk(&card->dev, disk, NULL);
}

static void __exit stop(void)
{
	del_gendisk(disk);
	put_disk(disk);
	platform_device_unregister(card);
	platform_driver_unregister(&driver);
}

module_init(start);
module_exit(stop);
MODULE_LICENSE("GPL and additional rights");
MODULE_VERSION("1.0");
