/* Prints the codes and requests as a C program would build them, from the Windows headers of MinGW-w64. */
#include <stddef.h>
#include <stdio.h>
#include <windows.h>
#include <winioctl.h>

/* These headers lack the next three. They are as in Microsoft's reference for ntddstor.h. */
#define DEVICE_DSM_FLAG_TRIM_NOT_FS_ALLOCATED 0x80000000
enum { StorageSanitizeMethodDefault, StorageSanitizeMethodBlockErase, StorageSanitizeMethodCryptoErase };
struct reinitialize {
    ULONG version, size, timeout;
    ULONG method : 4, restricted_exit : 1, reserved : 27;
};

static void show(const char *name, const void *data, size_t size)
{
    printf("%s ", name);
    for (size_t index = 0; index < size; index++)
        printf("%02x", ((const BYTE *)data)[index]);
    printf("\n");
}

#define CODE(name) printf(#name " %x\n", (unsigned)IOCTL_##name)

int main(void)
{
    struct reinitialize block = {sizeof block, sizeof block, 14400, StorageSanitizeMethodBlockErase};
    struct reinitialize crypto = {sizeof block, sizeof block, 14400, StorageSanitizeMethodCryptoErase};
    DEVICE_MANAGE_DATA_SET_ATTRIBUTES trim = {
        .Size = sizeof trim,
        .Action = DeviceDsmAction_Trim,
        .Flags = DEVICE_DSM_FLAG_ENTIRE_DATA_SET_RANGE | DEVICE_DSM_FLAG_TRIM_NOT_FS_ALLOCATED,
    };
    static STORAGE_PROPERTY_QUERY ask_trim = {.PropertyId = StorageDeviceTrimProperty, .QueryType = PropertyStandardQuery};
    static DEVICE_TRIM_DESCRIPTOR trims = {sizeof trims, sizeof trims, TRUE};
    static BYTE identify[offsetof(STORAGE_PROPERTY_QUERY, AdditionalParameters) + sizeof(STORAGE_PROTOCOL_SPECIFIC_DATA) + 4096];
    STORAGE_PROPERTY_QUERY *query = (void *)identify;
    STORAGE_PROTOCOL_SPECIFIC_DATA *wanted = (void *)query->AdditionalParameters;
    STORAGE_PROTOCOL_DATA_DESCRIPTOR *reply = (void *)identify;

    CODE(STORAGE_QUERY_PROPERTY);
    CODE(STORAGE_MANAGE_DATA_SET_ATTRIBUTES);
    CODE(STORAGE_REINITIALIZE_MEDIA);
    CODE(DISK_UPDATE_PROPERTIES);
    show("block", &block, sizeof block);
    show("crypto", &crypto, sizeof crypto);
    show("trim", &trim, sizeof trim);
    show("ask_trim", &ask_trim, sizeof ask_trim);
    show("trims", &trims, sizeof trims);

    query->PropertyId = StorageAdapterProtocolSpecificProperty;
    query->QueryType = PropertyStandardQuery;
    wanted->ProtocolType = ProtocolTypeNvme;
    wanted->DataType = NVMeDataTypeIdentify;
    wanted->ProtocolDataRequestValue = 1; /* CNS: the controller */
    wanted->ProtocolDataOffset = sizeof *wanted;
    wanted->ProtocolDataLength = 4096;
    show("ask_identity", identify, sizeof identify);

    memcpy((BYTE *)&reply->ProtocolSpecificData + reply->ProtocolSpecificData.ProtocolDataOffset + 4, "SERIAL  ", 8);
    show("identity", identify, sizeof identify);

    memset((BYTE *)wanted + sizeof *wanted, 0, 512);
    query->PropertyId = StorageDeviceProtocolSpecificProperty;
    wanted->DataType = NVMeDataTypeLogPage;
    wanted->ProtocolDataRequestValue = 2; /* The SMART log */
    wanted->ProtocolDataLength = 512;
    show("ask_log", identify, sizeof identify - 4096 + 512);

    memset(identify, 0, sizeof identify);
    query->PropertyId = StorageDeviceTemperatureProperty;
    show("ask_temperature", identify, 256);

    query->PropertyId = StorageDeviceZonedDeviceProperty;
    show("ask_zones", identify, 4096);
    return 0;
}
