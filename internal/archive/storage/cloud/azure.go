package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	azureobject "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"

	"github.com/ebb/ebb/internal/archive/storage"
)

func init() { storage.Register("azblob", connectAzure) }

// azure is a container of Azure Blob Storage.
type azure struct {
	storage.Place
	client *container.Client
}

func connectAzure(ctx context.Context, place storage.Place) (*blob.Bucket, storage.Service, error) {
	account, err := accountURL(place)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: set AZURE_STORAGE_ACCOUNT, or add storage_account=name to archive.url", err)
	}
	client, err := azureblob.NewDefaultClient(account, azureblob.ContainerName(place.Bucket))
	if err != nil {
		return nil, nil, fmt.Errorf("%w: check the AZURE_STORAGE_ variables", err)
	}
	// A connection string brings an address of its own.
	named, _, _ := strings.Cut(string(account), "?")
	if (place.Options.Has("endpoint") || place.Options.Has("storage_account")) && !strings.HasPrefix(client.URL(), named+"/") {
		return nil, nil, errors.New("the connection string leads to another account than archive.url: correct one of them")
	}
	blobs, err := azureblob.OpenBucket(ctx, client, nil)
	return blobs, azure{place, client}, err
}

func accountURL(place storage.Place) (azureblob.ServiceURL, error) {
	settings := azureblob.NewDefaultServiceURLOptions()
	if endpoint := strings.TrimRight(place.Options.Get("endpoint"), "/"); endpoint != "" {
		return azureblob.ServiceURL(strings.TrimSuffix(endpoint+"?"+settings.SASToken, "?")), nil
	}
	settings.AccountName = cmp.Or(place.Options.Get("storage_account"), settings.AccountName)
	return azureblob.NewServiceURL(settings)
}

func (a azure) BeforeWrite(as func(any) bool) error {
	var upload *azblob.UploadStreamOptions
	if !as(&upload) {
		return errors.New("gocloud gives no access to the upload")
	}
	if scope := a.Options.Get("encryption_scope"); scope != "" {
		upload.CPKScopeInfo = &azureobject.CPKScopeInfo{EncryptionScope: &scope}
	}
	return nil
}

func (azure) RewriteGap() time.Duration { return 0 }

// SoftDelete is a setting of the account, which a container's credentials cannot read. So it is taken to be on.
func (azure) SoftDelete(context.Context) string {
	return "Azure keeps removed files for up to 365 days, unless soft delete for blobs is off in the storage account"
}

func (azure) BeforeList(as func(any) bool) error {
	var listing *container.ListBlobsHierarchyOptions
	if !as(&listing) {
		return errors.New("gocloud gives no access to the listing")
	}
	listing.Include.Metadata = true
	return nil
}

// IsFolder knows the empty blobs that an account with a hierarchical namespace lists for its folders.
func (azure) IsFolder(object *blob.ListObject) bool {
	var item container.BlobItem
	if object.Size > 0 || !object.As(&item) {
		return false
	}
	for name, value := range item.Metadata {
		if strings.EqualFold(name, "hdi_isfolder") && value != nil {
			return strings.EqualFold(*value, "true")
		}
	}
	return false
}

func (azure) ListedPrefix(as func(any) bool) string {
	var listing *container.ListBlobsHierarchyOptions
	if !as(&listing) {
		return ""
	}
	return *listing.Prefix
}

func (a azure) Refusal(_ context.Context, key string, err error) error {
	answer, answered := errors.AsType[*azcore.ResponseError](err)
	switch {
	case !answered || !storage.IsFinal(answer.StatusCode):
		return nil
	case bloberror.HasCode(err, bloberror.ContainerNotFound):
		return a.Missing()
	case bloberror.HasCode(err, bloberror.BlobNotFound):
		return storage.Absent(key)
	case bloberror.HasCode(err, bloberror.BlobArchived, bloberror.BlobBeingRehydrated):
		return a.Cold(key, "bring it back with az storage blob set-tier")
	case bloberror.HasCode(err, bloberror.BlobImmutableDueToPolicy, "BlobImmutableDueToLegalHold"):
		return fmt.Errorf("%s refuses to overwrite %q (%s): use a container with version-level immutability, or with none", a.URL, key, answer.ErrorCode)
	case answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden:
		return fmt.Errorf("access to %s is denied (%s): check the Azure credentials, and give them the role Storage Blob Data Contributor",
			a.URL, answer.ErrorCode)
	}
	return fmt.Errorf("%s refuses a request for %q (HTTP %d %s): check archive.url and the container's settings",
		a.URL, key, answer.StatusCode, answer.ErrorCode)
}

// Remove deletes the blob first, since that turns its current version into one more old one.
func (a azure) Remove(ctx context.Context, name string) error {
	object := a.client.NewBlobClient(name)
	_, err := object.Delete(ctx, &azureobject.DeleteOptions{DeleteSnapshots: to.Ptr(azureobject.DeleteSnapshotsOptionTypeInclude)})
	if lock := azureLock(ctx, object, err); lock != "" {
		return a.StillThere(name, "current", lock)
	}
	if err != nil && !bloberror.HasCode(err, bloberror.BlobNotFound) {
		return err
	}
	versions, err := a.versions(ctx, name)
	if err != nil {
		return err
	}
	var left error
	for _, id := range versions {
		version, err := object.WithVersionID(id)
		if err != nil {
			return err
		}
		_, err = version.Delete(ctx, nil)
		answer, answered := errors.AsType[*azcore.ResponseError](err)
		switch {
		case err == nil || bloberror.HasCode(err, bloberror.BlobNotFound):
		case answered && storage.IsFinal(answer.StatusCode):
			refused := "its removal was refused (" + answer.ErrorCode + "): allow the credentials to delete versions"
			left = a.StillThere(name, id, cmp.Or(azureLock(ctx, version, err), refused))
		default:
			return err
		}
	}
	return left
}

func (a azure) versions(ctx context.Context, name string) (ids []string, err error) {
	pages := a.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &name, Include: container.ListBlobsInclude{Versions: true}})
	for pages.More() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, item := range page.Segment.BlobItems {
			if *item.Name == name && item.VersionID != nil {
				ids = append(ids, *item.VersionID)
			}
		}
	}
	return ids, nil
}

// azureLock describes the lock for which a deletion was refused, and is "" after any other outcome.
func azureLock(ctx context.Context, object *azureobject.Client, refusal error) string {
	if bloberror.HasCode(refusal, "BlobImmutableDueToLegalHold") {
		return storage.UnderHold
	}
	if !bloberror.HasCode(refusal, bloberror.BlobImmutableDueToPolicy) {
		return ""
	}
	if properties, err := object.GetProperties(ctx, nil); err == nil && properties.ImmutabilityPolicyExpiresOn != nil {
		return storage.LockedUntil(*properties.ImmutabilityPolicyExpiresOn)
	}
	return "it is locked by the container's immutability policy"
}
