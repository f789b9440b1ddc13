// Command dist builds an archive for each OS/ARCH given, their checksums, and a krew manifest for
// just those platforms. Run it from the project's root.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"sigs.k8s.io/yaml"
)

const placeholder = "v0.0.0"

type manifest struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   map[string]string `json:"metadata"`
	Spec       struct {
		Version          string     `json:"version"`
		Homepage         string     `json:"homepage"`
		ShortDescription string     `json:"shortDescription"`
		Description      string     `json:"description"`
		Platforms        []platform `json:"platforms"`
	} `json:"spec"`
}

type platform struct {
	Selector struct {
		MatchLabels struct {
			OS   string `json:"os"`
			Arch string `json:"arch"`
		} `json:"matchLabels"`
	} `json:"selector"`
	URI    string `json:"uri"`
	SHA256 string `json:"sha256"`
	Bin    string `json:"bin"`
}

func main() {
	version := flag.String("version", placeholder, "the release, such as v1.2.3")
	out := flag.String("out", "dist/release", "the folder to fill")
	flag.Parse()
	if err := release(*version, *out, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func release(version, out string, targets []string) error {
	template, err := os.ReadFile("plugins/krew.yaml")
	if err != nil {
		return err
	}
	var plugin manifest
	if err := yaml.UnmarshalStrict(bytes.ReplaceAll(template, []byte(placeholder), []byte(version)), &plugin); err != nil {
		return fmt.Errorf("plugins/krew.yaml: %w", err)
	}
	plugin.Spec.Platforms = slices.DeleteFunc(plugin.Spec.Platforms, func(p platform) bool {
		return !slices.Contains(targets, p.Selector.MatchLabels.OS+"/"+p.Selector.MatchLabels.Arch)
	})
	if len(plugin.Spec.Platforms) != len(targets) {
		return fmt.Errorf("plugins/krew.yaml lacks one of %v; go install works on any platform", targets)
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	earlier, _ := filepath.Glob(filepath.Join(out, "kubectl-driftcheck_*")) // the pattern is valid
	for _, archive := range earlier {
		if err := os.Remove(archive); err != nil {
			return err
		}
	}
	var checksums bytes.Buffer
	for i := range plugin.Spec.Platforms {
		p := &plugin.Spec.Platforms[i]
		archive, err := pack(version, *p)
		if err != nil {
			return err
		}
		name := path.Base(p.URI)
		p.SHA256 = fmt.Sprintf("%x", sha256.Sum256(archive))
		fmt.Fprintf(&checksums, "%s  %s\n", p.SHA256, name)
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
	}
	filled, err := yaml.Marshal(plugin)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(out, "driftcheck.yaml"), filled, 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(out, "checksums.txt"), checksums.Bytes(), 0o644)
}

func pack(version string, p platform) ([]byte, error) {
	folder, err := os.MkdirTemp("", "driftcheck-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // a leftover does no harm
	binary := filepath.Join(folder, p.Bin)
	build := exec.Command("make", "--silent", "build", "PLUGIN="+binary, "VERSION="+version)
	build.Env = append(os.Environ(), "GOOS="+p.Selector.MatchLabels.OS, "GOARCH="+p.Selector.MatchLabels.Arch)
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("make build for %s: %w", path.Base(p.URI), err)
	}
	// Fixed modes and times make the same source give the same archive.
	files := fstest.MapFS{}
	for source, mode := range map[string]fs.FileMode{binary: 0o755, "LICENSE": 0o644, "README.md": 0o644} {
		content, err := os.ReadFile(source)
		if err != nil {
			return nil, err
		}
		files[filepath.Base(source)] = &fstest.MapFile{Data: content, Mode: mode, ModTime: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
	}
	var archive bytes.Buffer
	if strings.HasSuffix(p.URI, ".zip") {
		zipped := zip.NewWriter(&archive)
		err = errors.Join(zipped.AddFS(files), zipped.Close())
	} else {
		packed := gzip.NewWriter(&archive)
		tarred := tar.NewWriter(packed)
		err = errors.Join(tarred.AddFS(files), tarred.Close(), packed.Close())
	}
	return archive.Bytes(), err
}
