package local

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime"
)

const platform = runtime.GOOS + "/" + runtime.GOARCH

// pin is one build of a conda-forge package.
type pin struct {
	// version follows the package's name in a request to conda: =VERSION=BUILD.
	version string
	// sha256 is that of the program. The package's info/paths.json has it too.
	sha256 string
}

// To add a platform, install the package there and run sha256sum on bin/temporal.
var temporalPins = map[string]pin{
	"linux/amd64": {"=1.7.0=h643be8f_0", "6f50bfc7e0de99f61d117af39d261cab9ae7bb8a900f629ef354de79854c0060"},
}

func (p pin) verify(path string) error {
	program, err := os.Open(path)
	if err != nil {
		return err
	}
	defer program.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, program); err != nil {
		return err
	}
	if got := fmt.Sprintf("%x", sum.Sum(nil)); got != p.sha256 {
		return fmt.Errorf("%s has the SHA-256 checksum %s, but ebb expects %s, and so has removed it", path, got, p.sha256)
	}
	return nil
}
