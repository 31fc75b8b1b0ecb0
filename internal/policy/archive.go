package policy

import (
	"github.com/ebb/ebb/internal/yamlfile"
)

var archiveKeys = []string{"url", "keep"}

func (r Reader) archive(node *yamlfile.Node) (Archive, error) {
	if _, err := node.Fields(archiveKeys); err != nil {
		return Archive{}, err
	}
	place := node.Get("url")
	if place == nil {
		return Archive{}, node.Errorf("archive has no url: add one, such as url: ./archive")
	}
	location, err := r.archiveURL(place)
	if err != nil {
		return Archive{}, err
	}
	archive := Archive{URL: location, At: r.At(place)}
	if keep := node.Get("keep"); keep != nil {
		archive.Keep, err = r.archiveKeep(keep)
	}
	return archive, err
}

func (r Reader) archiveKeep(node *yamlfile.Node) (*Period, error) {
	keep, err := r.FixedKeep(node)
	switch {
	case err != nil, keep.Forever:
		return nil, err
	case keep.Period.IsZero():
		return nil, node.Errorf("archive.keep of 0 would expire every segment at once: give a period, or forever")
	}
	return &keep.Period, nil
}
