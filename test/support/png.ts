/** The header of a PNG of this size, padded to so many bytes. */
export function png(width, height, bytes = 33) {
  const data = Buffer.alloc(bytes);
  data.write('89504e470d0a1a0a0000000d49484452', 'hex');
  data.writeUInt32BE(width, 16);
  data.writeUInt32BE(height, 20);
  return data;
}
