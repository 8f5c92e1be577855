//go:build !linux && !darwin

package filesystem

import "errors"

func exchange(_, _ string) error { return errors.ErrUnsupported }
