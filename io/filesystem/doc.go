// Package filesystem is the one door through which readers, writers and
// runners reach files, on a local disk or in an object store.
//
// [Lookup] picks a file system by a name's URL scheme. Plain paths and file://
// URLs are local; importing an adapter, such as the s3 package below this one,
// adds its scheme. [With] substitutes a file system for one context, which is
// how tests inject faults.
//
// To add a scheme, implement [FS] (enough for reading) or [ObjectStore] and
// call [Register].
package filesystem
