package desired

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files"
)

// kustomize builds a kustomization. Lines then refer to what kubectl kustomize prints.
func kustomize(ctx context.Context, folder string) ([]*files.Manifest, []files.Problem) {
	built, err := build(folder)
	if err != nil {
		return nil, []files.Problem{{File: folder, Cause: safeError(folder, err), Fatal: true}}
	}
	return files.ReadManifestText(ctx, "kustomize "+folder, bytes.NewReader(built))
}

func build(folder string) ([]byte, error) {
	options := krusty.MakeDefaultOptions()
	// This is the order in which kubectl kustomize prints the objects.
	options.Reorder = krusty.ReorderOptionLegacy
	resources, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), folder)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}

// safeError drops a message that may quote a Secret: kustomize prints literals and objects.
func safeError(folder string, err error) error {
	message := err.Error()
	onlyNamesAFile := strings.Contains(message, "unable to find one of") ||
		strings.HasSuffix(message, "no such file or directory") ||
		strings.HasSuffix(message, "not a valid directory")
	if onlyNamesAFile {
		// Keep only the innermost of kustomize's nested messages.
		return fmt.Errorf("kustomize: %s", message[strings.LastIndex(message, "': ")+1:])
	}
	return fmt.Errorf("kustomize cannot build it; its message may quote Secret values, so see it with: kubectl kustomize %s", folder)
}
