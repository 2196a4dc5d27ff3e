/** Every path under a folder, sorted. Links are not followed. */
export function treeOf(folder) {
  return [...Deno.readDirSync(folder)].flatMap((
    { name, isDirectory },
  ) => [name, ...isDirectory ? treeOf(`${folder}/${name}`).map((below) => `${name}/${below}`) : []]).sort();
}
